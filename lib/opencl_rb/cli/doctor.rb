# frozen_string_literal: true

module OpenCL
  module CLI
    # +opencl_rb doctor+
    class DoctorCommand < Command
      private

      def options(parser) = parser.on("--json", "Print the diagnosis as JSON")

      def run
        report, can_run = Native.examine(@settings[:json])
        puts report
        can_run ? 0 : 1
      end
    end
  end
end
