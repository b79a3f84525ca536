# frozen_string_literal: true

require "rantly"

# Seeded property tests. PROPERTY_SEED picks another seed; PROPERTY_SCALE multiplies the cases.
module Properties
  SEED = Integer(ENV.fetch("PROPERTY_SEED", 20_240_229))

  def for_all(cases)
    generator = Rantly.new
    (cases * Integer(ENV.fetch("PROPERTY_SCALE", 1))).times do |number|
      srand(SEED + number)
      yield generator
    rescue StandardError, RSpec::Expectations::ExpectationNotMetError => e
      raise e.exception("#{e.message}\n(case #{number} of seed #{SEED})")
    end
  end

  # One of the gem's private constants, for the few specs that fuzz a reader by itself.
  def internal(name) = OpenCL.module_eval(name)
end
