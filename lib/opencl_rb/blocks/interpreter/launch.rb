# frozen_string_literal: true

module OpenCL
  module Blocks
    module Interpreter
      # One group after another. Within a group, each work-item runs to the next barrier in turn.
      class Launch
        LARGEST_GROUP = 256

        attr_reader :name, :global, :local, :offset

        def initialize(name, (global, local, offset), queue)
          @name = name
          @queue = queue
          @global = Check.sizes(global, "global:")
          @local = local ? Check.sizes(local, "local:") : chosen_group
          @offset = offset ? Check.sizes(offset, "offset:") : @global.map { 0 }
          unless [@local, @offset].all? { _1.size == @global.size } &&
                 @global.zip(@local).all? { |size, side| side.positive? && (size % side).zero? }
            raise ArgumentError, "#{name}: local: #{@local} and offset: #{@offset} do not fit global: #{@global}"
          end

          @copies, @changed, @stages = Array.new(3) { {}.compare_by_identity }
        end

        def run(definition, arguments)
          stage = stage_for(definition)
          names = definition.code.native&.parameter_names || []
          ids_within(global.zip(local).map { |size, side| size / side }).each do |group_id|
            run_group(group_id, stage, arguments.zip(names).map { |value, own| on_host(own || "an argument", value) })
          end
        ensure
          @changed.each_key { |memory| write_back(memory) }
        end

        def stage_for(definition)
          @stages[definition] ||= Stage.for(definition) { |variable, value| on_host(variable, value) }
        end

        private

        def chosen_group
          first = LARGEST_GROUP.downto(1).find { |side| (global.first % side).zero? }
          [first, *global.drop(1).map { 1 }]
        end

        # The first axis changes fastest.
        def ids_within(sides)
          (0...sides.inject(:*)).lazy.map { |rest| sides.map { |side| (rest, id = rest.divmod(side)) && id } }
        end

        def run_group(group_id, stage, arguments)
          shared = {}
          items = ids_within(local).map do |id|
            WorkItem.new(self, group_id, id, shared, 0).start { stage.perform(*arguments) }
          end
          items = items.to_a
          until (places = items.map(&:resume).uniq) == [nil]
            next if places.size == 1

            raise Error, "#{name}: only some work-items of group #{group_id} came to the barrier at " \
                         "#{places.compact.first}"
          end
        end

        def on_host(variable, value)
          case value
          when Buffer, NDArray then copy_of(variable, value)
          when Image then Pixels.new(variable, value)
          when Literal, StructType::Value then literal(variable, value)
          when Proc then OpenCL.function(&value)
          when Array then value.any? { _1 in Buffer | NDArray } ? value.map { |item| on_host(variable, item) } : value
          else value
          end
        end

        def literal(variable, value)
          element = ElementType.for(value.type)
          contents = Native::Blocks.contents(value)
          return Elements.shown(element, *element.unpack(contents)) if contents.is_a?(String)

          Elements.new(variable, element, Array.new(contents / element.bytesize), [contents / element.bytesize])
        end

        def copy_of(variable, memory)
          raise TypeError, "#{name}: a kernel in Ruby has no elements of :half (#{variable})" if memory.type == :half

          is_buffer = memory.is_a?(Buffer)
          values = @copies[memory] ||= is_buffer ? memory.to_a(queue: @queue) : memory.flatten.to_a
          element = (memory.type in :bool | :cfloat | :cdouble) ? memory.type : ElementType.for(memory.type)
          Elements.new(variable, element, values, is_buffer ? [memory.size] : memory.shape) { @changed[memory] = true }
        end

        def write_back(memory)
          values = @copies[memory]
          values = values.map { _1 ? 1 : 0 } if memory.type == :bool
          values = values.map(&:rect) if Numbers::PARTS.key?(memory.type)
          (memory.is_a?(Buffer) ? memory : memory.to_opencl_buffer(writable: true)).write(values, queue: @queue)
        end
      end
    end
  end
end
