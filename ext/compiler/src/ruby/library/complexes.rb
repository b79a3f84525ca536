# frozen_string_literal: true

module Complexes
  def imag = imaginary
  def rectangular = [real, imaginary]
  alias rect rectangular

  def real? = false
  def integer? = false
  def to_c = self
  def +@ = self
  def -@ = Complex(-real, -imaginary)
  def conjugate = Complex(real, -imaginary)
  alias conj conjugate

  def abs = _real(:hypot, real, imaginary)
  alias magnitude abs

  def abs2 = (real * real) + (imaginary * imaginary)
  def arg = _real(:atan2, imaginary, real)
  alias angle arg
  alias phase arg

  def polar = [abs, arg]
  def zero? = real == 0 && imaginary == 0
  def finite? = real.finite? && imaginary.finite?
  def ==(other) = real == other.real && imaginary == other.imaginary
  def +(other) = Complex(real + other.real, other.real? ? imaginary : imaginary + other.imaginary)
  def -(other) = Complex(real - other.real, other.real? ? imaginary : imaginary - other.imaginary)

  def *(other)
    if other.real?
      Complex(real * other, imaginary * other)
    else
      Complex((real * other.real) - (imaginary * other.imaginary), (real * other.imaginary) + (imaginary * other.real))
    end
  end

  def /(other)
    if (real.integer? || imaginary.integer?) && other.real.integer? && other.imaginary.integer?
      _refuse("Integers in a Complex divide into Rationals. Make one side's parts Floats, or use fdiv.")
    end
    fdiv(other)
  end
  alias quo /

  # By the smaller part of the divisor over the larger, so that nothing overflows on the way.
  def fdiv(other)
    return Complex(real.fdiv(other), imaginary.fdiv(other)) if other.real?

    c = other.real
    d = other.imaginary
    if c.abs > d.abs
      ratio = d.fdiv(c)
      Complex(real + (imaginary * ratio), imaginary - (real * ratio)).fdiv(c * (1 + (ratio * ratio)))
    else
      ratio = c.fdiv(d)
      Complex((real * ratio) + imaginary, (imaginary * ratio) - real).fdiv(d * (1 + (ratio * ratio)))
    end
  end

  def **(other)
    return self * self if other.integer? && _known?(other) && other == 2
    return _power(other < 0 ? Complex(1.0, 0.0).fdiv(self) : self, other.abs) if other.integer?
    return Complex(0.0, 0.0) if zero? && !other.zero?
    return Complex.polar(_real(:pow, abs, other), arg * other) if other.real?

    logarithm = _real(:log, abs)
    size = _real(:exp, (other.real * logarithm) - (other.imaginary * arg))
    Complex.polar(size, (arg * other.real) + (other.imaginary * logarithm))
  end
  alias pow **

  # With a real number on its left.
  def _after(number, operator)
    case operator
    when :+, :*, :== then _send(self, operator, number)
    when :- then Complex(number - real, 0 - imaginary)
    else _send(Complex(number, 0), operator, self)
    end
  end
end

module ComplexClass
  def rectangular(real, imaginary = 0) = Complex(real, imaginary)
  alias rect rectangular

  def polar(size, angle = 0) = Complex(size * _real(:cos, angle), size * _real(:sin, angle))
end

module Globals
  def _power(base, exponent)
    power = Complex(1, 0)
    while exponent > 0
      power *= base if exponent.odd?
      base *= base
      exponent >>= 1
    end
    power
  end
end
