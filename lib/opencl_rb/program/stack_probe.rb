# frozen_string_literal: true

module OpenCL
  # Measures a kernel's private memory, for a driver that keeps it on a stack and does not tell its size.
  # A helper runs a kernel that could call it, and that only reports the size of its own frame.
  class StackProbe
    PREFIX = "opencl_rb_stack_"
    # Of a kernel that overflows the stack in a group of one.
    TOO_MANY_BYTES = 1 << 40
    STACK_POINTER = <<~CL
      #line 1 "<probe>"
      #if defined(__x86_64__)
      #define OPENCL_RB_READ_STACK_POINTER "mov %%rsp, %0"
      #elif defined(__aarch64__)
      #define OPENCL_RB_READ_STACK_POINTER "mov %0, sp"
      #endif
    CL

    # @param kernels [Hash{String => Array<Declaration>}] all in +source+, which then share one build
    def initialize(builder, recipe, source, kernels)
      @builder = builder
      @recipe = recipe
      @source = source
      @kernels = kernels
    end

    # Whether a group of the largest size could come near the end of the stack.
    def self.needed?(recipe, context)
      safe_bytes = Native.thread_stack_size / 2 / context.devices.map(&:max_work_group_size).max
      recipe.volatile || PrivateArrays.may_exceed?(recipe.words, safe_bytes)
    end

    # @return [Integer, nil] each work-item's bytes; nil if they cannot be measured
    def bytes(kernel)
      probes = @kernels.each_with_index.map { |(name, declarations), index| probe(name, declarations, index) }
      recipe = @recipe.replacing(@source, @source.with(code: [@source.code, STACK_POINTER, *probes].join("\n")))
      name = "#{PREFIX}#{@kernels.keys.index(kernel)}"
      @builder.remembering(name, recipe) { measure(recipe, name) }&.nonzero?
    end

    private

    def measure(recipe, name)
      Isolation.answer(@builder.context, recipe, name)
    rescue Isolation::Death => e
      e.signal == "SIGSEGV" ? TOO_MANY_BYTES : 0
    rescue Compiler::Failure
      0
    end

    def probe(kernel, declarations, index)
      <<~CL
        __kernel void #{PREFIX}#{index}(__global ulong *opencl_rb_words) {
          ulong opencl_rb_end;
          __asm__ volatile(OPENCL_RB_READ_STACK_POINTER : "=r"(opencl_rb_end));
          opencl_rb_words[0] = (ulong)__builtin_frame_address(0) - opencl_rb_end;
          if (opencl_rb_words[1]) #{kernel}(#{declarations.map { |declaration| unknown_value(declaration) }.join(", ")});
        }
      CL
    end

    # One that the compiler can assume nothing about.
    def unknown_value(declaration)
      pointer = "(__global void *)opencl_rb_words[1]"
      return "(__#{declaration.address_space} void *)opencl_rb_words[1]" if declaration.pointer?
      return "*(__global #{declaration.type_name} *)#{pointer}" if declaration.kind == :value

      "__builtin_astype(#{pointer}, #{declaration.access} #{declaration.type_name})"
    end
  end
  private_constant :StackProbe
end
