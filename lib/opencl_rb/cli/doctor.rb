# frozen_string_literal: true

module OpenCL
  module CLI
    # +opencl_rb doctor+
    class DoctorCommand < Command
      private

      def options(parser) = parser.on("--json", "Print the diagnosis as JSON")

      def run
        doctor = Doctor.new
        report = Doctor::Report.new(doctor)
        require "json" if @settings[:json]
        puts @settings[:json] ? JSON.pretty_generate(report.to_h) : report
        doctor.can_run? ? 0 : 1
      end
    end
  end
end
