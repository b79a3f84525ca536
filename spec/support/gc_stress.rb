# frozen_string_literal: true

# With GC_STRESS set, each example, and each script that it runs, collects at every allocation.
module GCStress
  IS_ON = ENV.key?("GC_STRESS")
  # Minor collections. They find a young object that nothing marks, and a major one each time would take days.
  MODE = 1

  def self.during
    GC.stress = MODE
    yield
  ensure
    GC.stress = false
  end
end
