# frozen_string_literal: true

module OpenCL
  # Numbers as +inspect+ and reports show them.
  module Units
    module_function

    def bytes(count)
      power = count.zero? ? 0 : [Math.log(count, 1024).floor, 4].min
      "#{count.fdiv(1024**power).round(1).to_s.delete_suffix(".0")} #{%w[B KiB MiB GiB TiB][power]}"
    end

    # A float shows the digits that it has, not those of the double that holds it.
    def value(value, element)
      return "[#{value.map { |lane| value(lane, element) }.join(", ")}]" if value.is_a?(Array)

      (value.is_a?(Float) && value.finite? && element.scalar != :double ? format("%.7g", value).to_f : value).inspect
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
  private_constant :Units
end
