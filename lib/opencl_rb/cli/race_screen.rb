# frozen_string_literal: true

# Loaded ahead of a script that `opencl_rb check` runs.

require "tempfile"
require_relative "../../opencl_rb"
require_relative "../isolation/performance"
require_relative "../isolation/worker"

module OpenCL
  # Oclgrind words every race at length, and compares each with all the others. So a large launch is first tried on
  # copies, in its first and last groups alone. A kernel that races there is reported, and from then on runs in a
  # context that looks only for bad accesses.
  module RaceScreen
    FEW_ITEMS = 256
    @has_races = {}.compare_by_identity
    @scout = Isolation::Worker.new(nil, nil)
    @runner = Isolation::Worker.new(nil, nil)

    class << self
      # @yieldreturn [Hash] the launch, as a helper would be asked for it
      def races?(kernel, &) = @has_races.fetch(kernel) { @has_races[kernel] = scout(&) }

      def run_without_detector(request) = with("OCLGRIND_DATA_RACES" => nil) { @runner.launch(**request) }

      # Oclgrind's own choice is groups of one, which have no neighbours to race with.
      def group_for(global)
        room = FEW_ITEMS
        global.map { |side| [side, room].min.downto(1).find { |size| (side % size).zero? }.tap { |size| room /= size } }
      end

      private

      def scout
        @log ||= Tempfile.new("opencl_rb")
        with("OCLGRIND_QUICK" => "1", "OCLGRIND_LOG" => @log.path) { @scout.launch(**yield) }
        @log.read.then { |reports| reports.include?(" data race at ").tap { |found| $stderr.write(reports) if found } }
      end

      def with(variables)
        before = variables.to_h { |name, _| [name, ENV.fetch(name, nil)] }
        ENV.update(variables)
        yield
      ensure
        ENV.update(before)
      end
    end

    def call(*arguments, **keywords) = (super unless screened?(arguments, keywords))

    def enqueue(*arguments, **keywords)
      screened?(arguments, keywords) ? Route.queue_for(context, keywords[:queue]).marker : super
    end

    private

    # Whether it has run, without the detector.
    def screened?(arguments, keywords)
      global = Array(keywords[:global])
      return false unless global.any? && global.all?(Integer) && global.inject(:*) > FEW_ITEMS
      return false if OpenCL.recording? || (keywords.keys - %i[global local offset queue after checked timeout]).any?

      launch, range = portable_launch(arguments, keywords.values_at(:global, :local, :offset), keywords)
      sample = [global, range[1] || RaceScreen.group_for(global), range[2]]
      return false unless RaceScreen.races?(self) { launch.request(sample, nil) }

      launch.bring_back(RaceScreen.run_without_detector(launch.request(range, nil)).fetch(:results))
      true
    end
  end
  private_constant :RaceScreen

  Kernel.prepend(RaceScreen)
end
