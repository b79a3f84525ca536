# frozen_string_literal: true

module OpenCL
  # A program that is built at its first use, in whichever process that is.
  class LazyProgram < Program
    Factory.offer(method(:new))

    # What a program comes to. It is apart, so that a frozen one can still be built.
    State = Struct.new(:lock, :program, :is_released)

    # @yieldreturn [Program]
    def initialize(title, &build) # rubocop:disable Lint/MissingSuper -- it has no handle of its own
      @title = title
      @make = build
      @state = State.new(Mutex.new)
    end

    %i[[] binaries context diagnostics dump kernel_names kernels log raw_handle source struct].each do |name|
      class_eval "def #{name}(...) = built.#{name}(...)", __FILE__, __LINE__ # def log(...) = built.log(...)
    end

    def release
      @state.is_released = true
      @state.program&.release
    end

    def released? = @state.is_released == true

    def ==(other) = equal?(other)

    def hash = object_id.hash

    def inspect = @state.program&.inspect || "#<#{Program} #{released? ? "released" : "#{@title}, not built yet"}>"

    protected

    def native = @state

    def recipe_as_part(context) = built.recipe_as_part(context)

    private

    def initialize_copy(original)
      raise ReleasedError, "the program has been released" if original.released?

      @state = State.new(Mutex.new)
    end

    # A new default context gets a build of its own.
    def built
      raise ReleasedError, "the program has been released" if released?

      live || Aside.run { @state.lock.synchronize { live || (@state.program = @make.call) } }
    end

    def live = @state.program&.then { |program| program unless program.released? }
  end
  private_constant :LazyProgram
end
