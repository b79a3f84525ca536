# frozen_string_literal: true

module OpenCL
  module Blocks
    module Interpreter
      # A block's +self+. The block is a method of a subclass, where +return+ ends it as it does on a device.
      class Stage
        include Math

        ATOMICS = { add: :+, sub: :-, and: :&, or: :|, xor: :^ }.transform_values(&:to_proc).merge(
          min: ->(old, new) { [old, new].min }, max: ->(old, new) { [old, new].max }, exchange: ->(_, new) { new }
        ).freeze

        class << self
          # @yield [name, value] gives what the block is to see in place of something that it captures
          def for(definition, &)
            captured = definition.code.native&.outside || definition.binding.receiver.instance_variables.map(&:name)
            fields = captured.grep(/\A@/)
            values = fields.empty? ? [] : definition.binding.eval("[#{fields.join(", ")}]") # [@a, @b]
            return subclass_of(definition, fields).new(values) unless block_given?

            stand_ins = stand_ins(definition, captured, &)
            stage = if stand_ins.empty?
                      subclass_of(definition, fields)
                    else
                      subclass(evaluated(definition, stand_ins), fields)
                    end
            stage.new(fields.zip(values).map(&))
          end

          private

          def stand_ins(definition, captured)
            captured.grep(/\A[^@[:upper:]]/).each_with_object({}) do |name, changed|
              value = definition.binding.local_variable_get(name)
              yield([name, value]).then { |seen| changed[name] = seen unless seen.equal?(value) }
            end
          end

          def subclass_of(definition, fields)
            Native::Blocks.remembered(definition) do
              says_it = RUBY_VERSION < "3.4" && definition.code.native&.its&.any?
              subclass(definition.block && !says_it ? definition.block : evaluated(definition, {}), fields)
            end
          end

          def subclass(block, fields)
            Class.new(self) do
              define_method(:perform, &block)
              # def initialize(values) = (@a, @b, = values)
              class_eval "def initialize(values) = (#{fields.map { "#{_1}, " }.join}* = values)", __FILE__, __LINE__
            end
          end

          # The block made again from its text, with these variables in place of those that it captures.
          def evaluated(definition, variables)
            definition.closure
            text = definition.code.text
            body = text.parts[1].b
            definition.code.native.its.each { |at| body[at, 2] = "_1" } if RUBY_VERSION < "3.4"
            source = "->(#{variables.keys.join(", ")}) { #{text.wrapping.join(body.force_encoding(Encoding::UTF_8))}\n}"
            definition.binding.eval(source, text.file, text.line).call(*variables.values)
          end
        end

        def inspect = "#<work-item #{WorkItem.current&.global_id}>"

        private

        def global_id(axis = 0) = WorkItem.running.global_id.fetch(axis, 0)
        def local_id(axis = 0) = WorkItem.running.local_id.fetch(axis, 0)
        def group_id(axis = 0) = WorkItem.running.group_id.fetch(axis, 0)
        def global_size(axis = 0) = WorkItem.running.launch.global.fetch(axis, 1)
        def local_size(axis = 0) = WorkItem.running.launch.local.fetch(axis, 1)
        def group_count(axis = 0) = global_size(axis) / local_size(axis)
        def vector(*values) = Lanes.new(values)
        def fma(factor, other, term) = ((factor.to_r * other.to_r) + term.to_r).to_f
        def barrier = WorkItem.running && Fiber.yield(Aside.users_callers.first.to_s)

        def local_array(type, *sides)
          item = WorkItem.running
          element = type == :bool ? type : ElementType.for(type)
          item.shared[item.arrays += 1] ||= Elements.new("local_array", element, Array.new(sides.inject(:*)), sides)
        end

        def cast(type, value)
          scalar = type[/\D+/].to_sym
          return Numbers.cast(type, value) unless value.respond_to?(:map)

          lanes = value.map { |lane| cast(scalar, lane) }
          scalar == type ? lanes : Lanes.new(lanes.to_a)
        end

        ATOMICS.each do |name, combine|
          define_method(:"atomic_#{name}") do |memory, *indices, value|
            memory[*indices].tap { |old| memory[*indices] = combine.call(old, value) }
          end
        end

        def atomic_compare_exchange(memory, *indices, expected, value)
          memory[*indices].tap { |old| memory[*indices] = value if old == expected }
        end
      end
    end
  end
end
