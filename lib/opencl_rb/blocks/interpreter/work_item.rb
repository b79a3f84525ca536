# frozen_string_literal: true

module OpenCL
  module Blocks
    module Interpreter
      # Each runs in a Fiber of its own. +shared+ has its group's local memory, and +arrays+ counts what it has made.
      WorkItem = Struct.new(:launch, :group_id, :local_id, :shared, :arrays) do
        class << self
          def current = Thread.current[:opencl_rb_work_item]

          def running = current || raise(Error, "only a kernel has work-items")

          # The index from the start.
          def position(index, size, (name, verb, axis, rank))
            return index % size if Check.instance(index, Integer, "an index").between?(-size, size - 1)

            place = Aside.users_callers.first
            work_item = running.global_id.then { |ids| ids.one? ? ids.first : ids }
            extent = rank == 1 ? "element#{"s" if size != 1}" : "along that axis"
            indices = Array.new(rank) { _1 == axis ? index : "_" }.join(", ")
            message = "#{running.launch.name} #{verb} #{name}[#{indices}], and #{name} has #{size} #{extent} " \
                      "(#{File.basename(place.path)}:#{place.lineno}, work-item #{work_item})."
            raise BoundsError.new(message, kernel: running.launch.name, argument: name, index:, size:, work_item:,
                                           file: place.path, line: place.lineno)
          end
        end

        def global_id
          group_id.zip(launch.local, local_id, launch.offset).map { |group, size, *others| (group * size) + others.sum }
        end

        # @return [Fiber] which gives the line of each barrier that it comes to, and then nil
        def start
          Fiber.new do
            Thread.current[:opencl_rb_work_item] = self
            yield
            nil
          end
        end
      end
    end
  end
end
