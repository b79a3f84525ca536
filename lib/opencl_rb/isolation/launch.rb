# frozen_string_literal: true

module OpenCL
  module Isolation
    # A launch in a helper process: its memory is copied there, and back only if all went well.
    class Launch
      using Internals
      autoload :Performance, File.join(__dir__, "performance")

      # Oclgrind survives a wild write, and only reports it.
      SIMULATED_FAULT = /^Invalid (read|write) of size/

      # @param values [Array] for each argument, what the extension made of it
      def initialize(kernel, arguments, values, queue:, after:)
        @kernel = kernel
        @arguments = arguments
        @values = values
        @queue = Route.queue_for(kernel.context, queue)
        @route = Route.for(kernel.context, queue, after)
        @after = after
      end

      def run(range, timeout)
        OpenCL.wait([@after].flatten.compact, timeout:)
        @queue.finish(timeout:)
        reply = Isolation.ask(:launch, request(range), timeout:, keep: false) { |output| @output = output }
        unless reply
          raise UnsupportedError, "#{@kernel.name}: isolate: true needs a helper process, and none can be started"
        end

        crash(reply[:fault], nil) if reply[:fault] || @output.match?(SIMULATED_FAULT)
        $stdout.write(@output)
        Thread.handle_interrupt(Object => :never) { bring_back(reply[:results]) }
      rescue Death => e
        @output = e.output
        crash(e.message, e.signal)
      end

      private

      def crash(reason, signal)
        message = "#{@kernel.name} crashed on #{@queue.device.name} (#{reason || "an access out of bounds"}); " \
                  "its buffers are unchanged. `opencl_rb check` finds the line.\n#{@output[0, 2000]}"
        raise KernelCrashError.new(message.chomp, signal:), cause: nil
      end

      def request(range)
        recipe = Isolation.narrow(@kernel.program.send(:recipe), [@kernel.context.devices.index(@queue.device)])
        arguments = @arguments.zip(@values, @kernel.parameters).map do |argument, value, parameter|
          [*describe(argument, value), parameter.send(:writes?)]
        end
        place = Isolation.where([Isolation.root_of(@queue.device)])
        place.merge(recipe: recipe.to_data, name: @kernel.name, range:, blocks:, arguments:)
      end

      # Each allocation travels as one piece, so that arguments that overlap here overlap there.
      def blocks
        @arguments.grep(Buffer).group_by { |buffer| buffer.native.location.first }.transform_values do |buffers|
          start = buffers.map { |buffer| buffer.native.location.last }.min
          bytes = buffers.sort_by { |buffer| buffer.native.location.last }.each_with_object("".b) do |buffer, joined|
            at = buffer.native.location.last - start
            joined << ("\0" * [at - joined.bytesize, 0].max)
            joined[at, buffer.bytesize] = buffer.native.read(@route, 0, buffer.bytesize)
          end
          [start, bytes]
        end
      end

      def describe(argument, value)
        case argument
        when Buffer then [:buffer, [*argument.native.location, argument.bytesize]]
        when Image
          [:image, [argument.channel_order, argument.channel_type, argument.size, argument.layers, argument.kind,
                    argument.read(queue: @queue)]]
        when Sampler
          [:sampler, { filter: argument.filter, addressing: argument.addressing, normalized: argument.normalized? }]
        when DEVICE_QUEUE then [:device_queue, nil]
        when Pipe then raise ArgumentError, "#{@kernel.name}: a pipe cannot travel to an isolated launch"
        else [:literal, value]
        end
      end

      def bring_back(results)
        @arguments.zip(results) do |argument, bytes|
          next unless bytes

          argument.is_a?(Image) ? argument.write(bytes, queue: @queue) : argument.native.write(@route, 0, bytes)
        end
      end
    end
  end
end
