# frozen_string_literal: true

# Those that are only an operation of the arrays' table are not here.
module Maths
  def ldexp(x, exponent) = _scaled(x.to_f, exponent.to_i.clamp(-100_000, 100_000))
  def log(x, base = nil) = base ? _logarithm(:log, x) / _logarithm(:log, base) : _logarithm(:log, x)
  def log2(x) = _logarithm(:log2, x)
  def log10(x) = _logarithm(:log10, x)

  def log1p(x)
    raise Math::DomainError, "Numerical argument is out of domain - \"log1p\"" if x < -1

    _real(:log1p, x)
  end

  def acos(x)
    raise Math::DomainError, "Numerical argument is out of domain - \"acos\"" if x < -1 || x > 1

    _real(:acos, x)
  end

  def asin(x)
    raise Math::DomainError, "Numerical argument is out of domain - \"asin\"" if x < -1 || x > 1

    _real(:asin, x)
  end

  def atanh(x)
    raise Math::DomainError, "Numerical argument is out of domain - \"atanh\"" if x < -1 || x > 1

    _real(:atanh, x)
  end

  def acosh(x)
    raise Math::DomainError, "Numerical argument is out of domain - \"acosh\"" if x < 1

    _real(:acosh, x)
  end

  def gamma(x)
    raise Math::DomainError, "Numerical argument is out of domain - \"gamma\"" if x < 0 && _real(:floor, x) == x

    _real(:tgamma, x)
  end

  def lgamma(x)
    raise Math::DomainError, "Numerical argument is out of domain - \"lgamma\"" if x == -Float::INFINITY

    whole = _real(:floor, x)
    is_negative = x == 0 ? _real(:signbit, x) : x < 0 && whole != x && whole % 2 != 0
    [_real(:lgamma, x), is_negative ? -1 : 1]
  end

  def frexp(x)
    exponent = x == 0 || !x.finite? ? 0 : _wide(cast(:int, _real(:logb, x))) + 1
    [_scaled(x.to_f, -exponent), exponent]
  end
end

module Globals
  def _logarithm(name, x)
    raise Math::DomainError, "Numerical argument is out of domain - \"#{name}\"" if x < 0

    _real(name, x)
  end
end
