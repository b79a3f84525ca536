# frozen_string_literal: true

module OpenCL
  class NDArray
    # What arrays keep for one context: their kernels, and the sizes that suit its device.
    class Runtime
      extend ArrayRuntimeAccess

      KERNELS = File.join(__dir__, "kernels")
      MOST_PROGRAMS = 1024
      # Indices below this fit 32 bits, with room for a last work-group's overhang.
      NARROW = 1 << 30
      FOR_SIMULATOR = %(#pragma clang diagnostic ignored "-Weverything"\n#define restrict\n)
      TIES_TO_EVEN = "#undef rint\n#define rint(a) (fabs((a) - trunc(a)) == 0.5f ? 2 * round((a) / 2) : round(a))\n"

      # The context holds it, so that the two are collected together.
      def self.for(context)
        Check.instance(context, Context, "context:").array_runtime.fetch do
          require_relative "machinery"
          new(context.context)
        end
      end

      # The work-group size for independent items, and for those that work together.
      attr_reader :wide_group, :team
      attr_reader :context, :device, :real, :mapper

      def initialize(context)
        @context = context
        @device = context.device
        @real = device.supports?(:double) ? :double : :float
        @wide_group = [256, 1 << (device.max_work_group_size.bit_length - 1)].min
        # A CPU runs a group's items one after another, so a large team only adds barriers.
        @team = device.cpu? ? [16, wide_group].min : wide_group
        @quirks = Hash.new { |known, name| known[name] = Native.has_quirk(device, name) }
        @programs = {}
        @mapper = Mapper.new(self)
      end

      def quirk?(name) = @quirks[name]

      def supported(type)
        if Types.check(type) == :double && real != :double
          raise UnsupportedError, "#{device.name} does not support double; use :float"
        end

        type
      end

      def buffer(type, size) = @context.pooled_buffer(Types.storage(type), size)

      def view(type, shape) = View.new(buffer(type, Shapes.count(shape)), type, shape)

      def index_type(*counts) = counts.max < NARROW ? :uint : :ulong

      # @yield gives the source, and whether it holds a user's code; only if +key+ is new
      def kernel(key, name) = (@programs[key] || remember(key, *yield)).fetch(name)

      # A kernel of one of the .cl files, with these macros.
      def fixed_kernel(file, name, **macros) = kernel(macros.values.push(file).join(" "), name) { source(file, macros) }

      def source(file, macros, before = "")
        definitions = macros.map { |name, value| "#define #{name} #{value}\n" }.join
        doubles = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" if real == :double
        mends = "#{FOR_SIMULATOR if quirk?(:mishandles_restrict)}#{TIES_TO_EVEN if quirk?(:misrounds_ties)}"
        "#{mends}#{doubles}#{definitions}#{before}\n#{File.read("#{KERNELS}/#{file}.cl")}"
      end

      # Launches +items+ work-items, rounded up to whole groups.
      def launch(kernel, arguments, items, group = wide_group)
        raise ArgumentError, "array operations cannot be recorded; do them outside the block" if OpenCL.recording?

        kernel.call(*arguments, global: (items + group - 1) / group * group, local: group)
      end

      private

      def remember(key, source, is_foreign = false) # rubocop:disable Style/OptionalBooleanParameter -- a block's result
        @programs.shift if @programs.size >= MOST_PROGRAMS
        @programs[key] = context.build(source, options: "-w", isolate: is_foreign) do |program|
          program.kernels.to_h { |kernel| [kernel.name.to_sym, kernel] }
        end
      end
    end
    private_constant :Runtime
  end
end
