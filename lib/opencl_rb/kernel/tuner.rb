# frozen_string_literal: true

module OpenCL
  # Finds a launch's fastest local size.
  class Tuner
    ROUNDS = 5
    # A size this much slower than the best gets no more rounds.
    HOPELESS = 2

    # The driver's own choice is among them, unless the arguments depend on the size.
    def self.candidates(global, most, arguments_for) = [*([nil] unless arguments_for), *sizes(global, most)]

    # The groups of powers of two that divide +global+, leaving out those too small to win.
    def self.sizes(global, most)
      first, *others = Check.sizes(global, "global:").map do |side|
        (0..most.bit_length).map { |power| 1 << power }.select { |size| (side % size).zero? }
      end
      groups = first.product(*others).select { |group| group.inject(:*) <= most }
      least = [groups.map { |group| group.inject(:*) }.max, 32].min
      groups.select { |group| group.inject(:*) >= least }.map { |group| global.is_a?(Array) ? group : group.first }
    end

    # +checks+ are the +checked:+ of a size's first launch, and of its others.
    # @yield [local] gives the kernel and its arguments
    def initialize(range, checks, &launch_for)
      @range = range
      @checks = checks
      @launch_for = launch_for
      @copies = {}.compare_by_identity
    end

    def fastest(candidates)
      raise ArgumentError, "candidates: is empty" if Check.instance(candidates, Array, "candidates:").empty?

      Recorder.refuse_if_recording
      race(first_times(candidates))
    ensure
      @queue&.release
      @copies.each_value(&:release)
    end

    private

    # The first launch at a size may compile, so it only sorts out the sizes that do not fit.
    def first_times(candidates)
      refusal = nil
      fitting = candidates.select do |local|
        time(local, @checks.first)
      rescue ArgumentError, DriverError, BoundsError => e
        refusal = e if refusal.nil? || (e.is_a?(BoundsError) && !refusal.is_a?(BoundsError))
        false
      end
      fitting.empty? ? raise(refusal) : fitting.to_h { |local| [local, time(local)] }
    end

    def race(times)
      ROUNDS.times do
        best = times.values.min
        times = times.select { |_, time| time <= best * HOPELESS }.to_h do |local, old|
          [local, [old, time(local)].min]
        end
      end
      times.min_by(&:last).first
    end

    def time(local, checked = @checks.last)
      kernel, arguments = @launch_for.call(local)
      @queue ||= kernel.context.command_queue(profiling: true)
      arguments = arguments.zip(kernel.parameters).map { |value, parameter| stand_in(kernel, value, parameter) }
      Scope.around(kernel.enqueue(*arguments, local:, queue: @queue, checked:, **@range), &:duration)
    end

    # Each launch starts from the caller's own data.
    def stand_in(kernel, value, parameter)
      return value if parameter.nil? || parameter.const? || parameter.access == :read_only
      raise ArgumentError, "#{kernel.name}: a launch with a pipe cannot be repeated for tuning" if value.is_a?(Pipe)

      original = value.respond_to?(:to_opencl_buffer) ? value.to_opencl_buffer(writable: false) : value
      return value unless original.is_a?(Buffer) || original.is_a?(Image)

      @copies.key?(value) ? original.copy_to(@copies[value]) : @copies[value] = original.dup
    end
  end
  private_constant :Tuner
end
