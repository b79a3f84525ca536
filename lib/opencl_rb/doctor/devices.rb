# frozen_string_literal: true

module OpenCL
  class Doctor
    # Runs a kernel on each device that the gem would find, each in a process of its own.
    class Devices
      TIMEOUT = 120

      Trial = Struct.new(:platform, :name, :problem) do
        def verdict = problem ? "cannot run a kernel: #{problem}" : "runs a kernel"
      end

      attr_reader :trials

      def initialize(loaders, drivers)
        @trials = Doctor.in_parallel(places(loaders, drivers)) do |place|
          platform, _, name = place[:devices].first
          Trial.new(platform, name, problem_at(place))
        end
      end

      def any_usable? = trials.any? { |trial| trial.problem.nil? }

      def findings
        trials.select(&:problem).map do |trial|
          fixes = trial.problem.match?(/link/i) ? Remedies.install_linker : Remedies.install_driver
          Finding.new("#{trial.name} #{trial.verdict}", *fixes)
        end
      end

      private

      # Where the loader crashes, the gem goes on with the drivers that do not.
      def places(loaders, drivers)
        return places_in(loaders.in_use.sight, library: loaders.in_use.path) if loaders.sees_device?
        return [] unless loaders.first_sight.crash

        drivers.trials.select(&:sight).flat_map do |trial|
          places_in(trial.sight, library: Loader::DEFAULT, driver: trial.entry.library)
        end
      end

      def places_in(sight, **way)
        sight.platforms.to_a.flat_map do |platform, names|
          names.each_with_index.map { |name, index| { **way, devices: [[platform, index, name]] } }
        end
      end

      def problem_at(place)
        "no helper process could be started to try it" unless Isolation.run_any_kernel(place, {}, TIMEOUT)
      rescue Isolation::Death => e
        ["it crashes (#{e.message})", *e.output.lines.first(3).map(&:strip)].join("; ")
      rescue Compiler::Failure => e
        "its compiler fails with #{e.status}; #{e.log.lines.first&.strip}"
      rescue Error => e
        e.message
      end
    end
  end
end
