# frozen_string_literal: true

module OpenCL
  module Isolation
    # A launch in a helper process: its memory is copied there, and back only if all went well.
    class Launch
      # What another process needs to make the kernel again.
      Function = Struct.new(:recipe, :name, :declarations)

      # A simulator survives a wild write, and only reports it.
      SIMULATED_FAULT = /^Invalid (read|write) of size/

      # @param values [Array] for each argument, what the extension made of it
      def initialize(kernel, function, arguments, values, queue:, after:)
        @kernel = kernel
        @function = function
        @arguments = arguments
        @values = values
        @queue = Route.queue_for(kernel.context, queue)
        @route = Route.for(kernel.context, queue, after)
        @after = after
      end

      def run(range, timeout)
        reply = Isolation.ask(:launch, request(range, timeout), timeout:, keep: false) { |output| @output = output }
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

      # Waits for what comes before it, and copies its memory.
      def request(range, timeout)
        OpenCL.wait(Route.events(@after), timeout:)
        @queue.finish(timeout:)
        recipe = Isolation.narrow(@function.recipe, [@kernel.context.devices.index(@queue.device)])
        arguments = @arguments.zip(@values, @function.declarations).map do |argument, value, declaration|
          [*describe(argument, value), declaration.writes?]
        end
        place = Isolation.where([Isolation.root_of(@queue.device)])
        place.merge(recipe: recipe.to_data, name: @function.name, range:, blocks:, arguments:)
      end

      def bring_back(results)
        @arguments.zip(results) do |argument, bytes|
          next unless bytes

          next argument.write(bytes, queue: @queue) if argument.is_a?(Image)

          Native::Buffer.write(argument, @route, 0, bytes)
        end
      end

      private

      def crash(reason, signal)
        message = "#{@kernel.name} crashed on #{@queue.device.name} (#{reason || "an access out of bounds"}); " \
                  "its buffers are unchanged. `opencl_rb check` finds the line.\n#{@output[0, 2000]}"
        raise KernelCrashError.new(message.chomp, signal:), cause: nil
      end

      # Each allocation travels as one piece, so that arguments that overlap here overlap there.
      def blocks
        @arguments.grep(Buffer).group_by { |buffer| location(buffer).first }.transform_values do |buffers|
          start = buffers.map { |buffer| location(buffer).last }.min
          bytes = buffers.sort_by { |buffer| location(buffer).last }.each_with_object("".b) do |buffer, joined|
            at = location(buffer).last - start
            joined << ("\0" * [at - joined.bytesize, 0].max)
            joined[at, buffer.bytesize] = Native::Buffer.read(buffer, @route, 0, buffer.bytesize)
          end
          [start, bytes]
        end
      end

      def location(buffer) = Native::Memory.location(buffer)

      def describe(argument, value)
        case argument
        when Buffer then [:buffer, [*location(argument), argument.bytesize]]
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
    end
  end
end
