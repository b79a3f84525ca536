# frozen_string_literal: true

# The library: Ruby's own methods, in the Ruby that kernels take. It is never loaded. The compiler writes each method
# where it is called, and blames the caller for what it raises. A name with an underscore first is the compiler's.

module Objects
  def !=(other) = self == other ? false : true
  def ===(other) = self == other
  def itself = self
  alias dup itself
  alias clone itself
  alias freeze itself

  def then = yield(self)
  alias yield_self then

  def tap
    yield self
    self
  end
end

module Numbers
  def +@ = self
  def real = self
  alias conj real
  alias conjugate real

  def imaginary = 0
  alias imag imaginary

  def real? = true
  def rectangular = [self, 0]
  alias rect rectangular

  def i = Complex(0, self)
  def to_c = Complex(self, 0)
  def magnitude = abs
  def abs2 = self * self
  def zero? = self == 0
  def positive? = self > 0
  def negative? = self < 0
  def modulo(other) = self % other
  def fdiv(other) = to_f / other
  def eql?(other) = _number?(other) && integer? == other.integer? && self == other
  def between?(least, most) = self >= least && self <= most
  def to_int = to_i

  def nonzero? = _refuse("nonzero? gives a number or nil. Write `!= 0`.")

  def <=>(other)
    raise ArgumentError, "comparison with NaN failed" if (!integer? && nan?) || (!other.integer? && other.nan?)

    (self > other ? 1 : 0) - (self < other ? 1 : 0)
  end

  def clamp(least, most = nil)
    if _is?(least, :Ranges)
      _refuse("clamp takes a range that includes its end.") if least.exclude_end? && !least.end.nil?
      _clamped(self, least.begin, least.end)
    else
      _clamped(self, least, most)
    end
  end

  def div(other)
    if integer? && other.integer?
      self / other
    else
      raise ZeroDivisionError, "divided by 0" if other == 0

      fdiv(other).floor
    end
  end

  def divmod(other)
    if integer? && other.integer?
      [self / other, self % other]
    else
      raise ZeroDivisionError, "divided by 0" if other == 0

      rest = to_f % other
      [((self - rest) / other).round, rest]
    end
  end

  def remainder(other)
    if integer? && other.integer?
      rest = self % other
      rest != 0 && (self < 0) != (other < 0) ? rest - other : rest
    else
      _real(:fmod, self, other)
    end
  end
end

module Integers
  def -@ = 0 - self
  def ~ = _unsigned?(self) ? 0 - self - 1 : -1 - self
  def abs = self < 0 ? -self : self
  def to_i = self
  alias ord to_i

  def succ = self + 1
  alias next succ

  def pred = self - 1
  def even? = self & 1 == 0
  def odd? = self & 1 == 1
  def finite? = true
  def infinite? = nil
  def [](bit) = bit < 0 ? 0 : (self >> bit) & 1
  def allbits?(mask) = self & mask == mask
  def anybits?(mask) = self & mask != 0
  def nobits?(mask) = self & mask == 0
  def bit_length = 64 - _leading_zeros(self < 0 ? ~self : self)
  def ceildiv(other) = (self / other) + (self % other == 0 ? 0 : 1)
  def floor(digits = 0) = digits >= 0 ? self : self - (self % (10**-digits))
  def ceil(digits = 0) = digits >= 0 ? self : -(-_wide(self)).floor(digits)
  def truncate(digits = 0) = digits >= 0 ? self : self - remainder(10**-digits)

  def round(digits = 0)
    return self if digits >= 0

    (_wide(self) + ((self < 0 ? -5 : 5) * (10**(-1 - digits)))).truncate(digits)
  end

  def gcd(other)
    one = _wide(self).abs
    rest = _wide(other).abs
    one, rest = rest, one % rest while rest != 0
    one
  end

  def lcm(other)
    divisor = gcd(other)
    divisor == 0 ? 0 : (self / divisor * other).abs
  end

  def gcdlcm(other) = [gcd(other), lcm(other)]

  def pow(exponent, modulus = nil)
    return self**exponent if modulus.nil?
    raise RangeError, "Integer#pow() 1st argument cannot be negative when 2nd argument specified" if exponent < 0

    size = _wide(modulus).abs
    base = self % size
    power = 1 % size
    while exponent > 0
      power = _product_modulo(power, base, size) if exponent.odd?
      base = _product_modulo(base, base, size)
      exponent >>= 1
    end
    power % modulus
  end
end

module Floats
  def nan? = _real(:isnan, self)
  def finite? = _real(:isfinite, self)
  def infinite? = _real(:isinf, self)
  def to_i = _integer(self)
  def pow(exponent) = self**exponent
  def quo(other) = self / other
  def next_float = _real(:nextafter, self, Float::INFINITY)
  def prev_float = _real(:nextafter, self, -Float::INFINITY)

  def truncate(digits = 0)
    return to_i.truncate(digits) if digits <= 0

    self < 0 ? -(-self).floor(digits) : floor(digits)
  end

  def ceil(digits = 0) = digits <= 0 ? _integer(_real(:ceil, self)).ceil(digits) : -(-self).floor(digits)

  def floor(digits = 0)
    return _integer(_real(:floor, self)).floor(digits) if digits <= 0

    scale = 10.0**digits
    below = _real(:floor, self * scale)
    return to_f if below + 1 == below

    (below + 1) / scale > self ? below / scale : (below + 1) / scale
  end

  def round(digits = 0)
    return digits == 0 ? _integer(_real(:round, self)) : to_i.round(digits) if digits <= 0

    scale = 10.0**digits
    near = _real(:round, abs * scale)
    return to_f if near + 0.5 == near || near + 0.5 == near + 1

    _real(:copysign, ((near + 0.5) / scale <= abs ? near + 1 : near) / scale, self)
  end
end

module IntegerClass
  def sqrt(number)
    square = _wide(number.to_i)
    raise Math::DomainError, "Numerical argument is out of domain - \"isqrt\"" if square < 0
    return square if square < 2

    root = 1 << ((square.bit_length + 1) / 2)
    loop do
      nearer = (root + (square / root)) / 2
      return root if nearer >= root

      root = nearer
    end
  end
end

module Globals
  def Integer(number) = number.to_i
  def Float(number) = number.to_f
  def fma(factor, other, term) = _real(:fma, factor, other, term)

  def _clamped(number, least, most)
    raise ArgumentError, "min argument must be less than or equal to max argument" if least && most && least > most

    raised = least ? _larger(number, least) : number
    most ? _smaller(raised, most) : raised
  end

  # By doubling, where the product would not fit 64 bits.
  def _product_modulo(factor, other, modulus)
    return factor * other % modulus if modulus <= 3_037_000_499

    product = 0
    while other > 0
      product = product >= modulus - factor ? product - (modulus - factor) : product + factor if other.odd?
      factor = factor >= modulus - factor ? factor - (modulus - factor) : factor + factor
      other >>= 1
    end
    product
  end

  def _count_of_steps(first, last, step, excludes_end)
    raise ArgumentError, "step can't be 0" if step == 0

    steps = (last - first) / step
    slack = _smaller((first.abs + last.abs + (last - first).abs) / step.abs * _epsilon(steps), 0.5)
    return steps < 0 ? 0 : (steps + slack).floor + 1 unless excludes_end
    return 0 if steps <= 0

    count = (steps < 1 ? 0 : (steps - slack).floor) + 1
    after = (count * step) + first
    is_short = step > 0 ? after < last : after > last
    is_short ? count + 1 : count
  end

  def _real_step(first, last, step, excludes_end, at)
    value = (at * step) + first
    is_past = step >= 0 ? last < value : value < last
    !excludes_end && is_past ? last : value
  end

  def _epsilon(real) = _double?(real) ? 2.0**-52 : 2.0**-23
end
