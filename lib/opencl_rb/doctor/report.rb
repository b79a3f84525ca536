# frozen_string_literal: true

module OpenCL
  class Doctor
    # The doctor's results, as text and as data.
    class Report
      def initialize(doctor)
        @doctor = doctor
        @loaders = doctor.loaders
        @drivers = doctor.drivers
      end

      def to_s
        [section("Loaders", loader_lines), section("Variables", variable_lines),
         section("Drivers (#{@drivers.registry.location})", driver_lines), section("Devices", device_lines),
         section("Findings", finding_lines(@doctor.findings)),
         @doctor.can_run? ? "OpenCL can run." : "OpenCL cannot run."].join("\n\n")
      end

      def brief
        loader = @loaders.in_use
        [*("The loader #{loader.path} #{loader.sight.verdict}." if loader&.sight),
         *finding_lines(@doctor.set_up_findings), "`opencl_rb doctor` gives the whole diagnosis."].join("\n")
      end

      def to_h
        { can_run: @doctor.can_run?, loaders: @loaders.entries.map { |entry| loader_data(entry) },
          variables: @loaders.variables.map { |name, value, obeyed| { name:, value:, obeyed: } },
          vendors: @drivers.registry.location, drivers: @drivers.trials.map { |trial| driver_data(trial) },
          devices: @doctor.devices.trials.map { |trial| { **trial.to_h, usable: trial.problem.nil? } },
          findings: @doctor.findings.map { |finding| finding_data(finding) } }
      end

      private

      def section(title, lines) = [title, *(lines.empty? ? ["none"] : lines).map { |line| "  #{line}" }].join("\n")

      def state(entry) = entry.defect ? "is #{entry.defect.text}" : entry.sight.verdict

      def loader_lines
        @loaders.entries.flat_map do |entry|
          ["#{entry.path} (#{[*(entry.family unless entry.defect), @loaders.role(entry)].join(", ")})",
           "  #{state(entry)}"]
        end
      end

      def variable_lines
        @loaders.variables.map do |name, value, obeyed|
          reader = { "LD_" => "the dynamic linker", "OPENCL_RB_" => "opencl_rb" }
                   .find { |prefix, _| name.start_with?(prefix) }&.last
          "#{name}=#{value} (#{obeyed ? "obeyed" : "ignored"} by #{reader || "the loader in use"})"
        end
      end

      def driver_lines
        @drivers.trials.flat_map do |trial|
          [trial.entry.label, "  #{[*(trial.entry.library if trial.entry.file), trial.verdict].join(" ")}"]
        end
      end

      def device_lines = @doctor.devices.trials.map { |trial| "#{trial.name} #{trial.verdict}" }

      def finding_lines(findings)
        findings.each.with_index(1).flat_map do |finding, number|
          ["#{number}. #{finding.problem}", "   fix: #{finding.fix}",
           *("   without root: #{finding.fix_without_root}" if finding.fix_without_root)]
        end
      end

      def loader_data(entry)
        { path: entry.path, family: entry.family, role: @loaders.role(entry), state: state(entry),
          platforms: platforms(entry.sight) }
      end

      def driver_data(trial)
        { file: trial.entry.file, library: trial.entry.library, state: trial.verdict,
          platforms: platforms(trial.sight) }
      end

      def finding_data(finding) = { **finding.to_h, fix_without_root: finding.fix_without_root || finding.fix }

      def platforms(sight) = sight&.platforms.to_a.map { |name, devices| { name:, devices: } }
    end
  end
end
