# frozen_string_literal: true

module OpenCL
  # Compares a struct's layout in Ruby with the device compiler's, field by field.
  class LayoutCheck
    def initialize(probe, type, layout)
      @probe = probe
      @type = type
      @layout = layout
    end

    def run
      size, *answers = @probe.ask(["sizeof(#{@type})", *@layout.leaves.flat_map { |path, *| questions(path) }], [@type])
      @layout.leaves.zip(answers.each_slice(3)) { |leaf, answer| compare(leaf, answer) }
      refuse("it takes #{@layout.bytesize} bytes in Ruby but #{size} on the device") if size != @layout.bytesize
    rescue BuildError => e
      error = e.diagnostics.find { |diagnostic| diagnostic.severity == :error }
      refuse(error&.message || "its fields are not the same")
    end

    private

    def questions(path)
      field = "((#{@type} *)0)->#{path}"
      [Probe.classify("__typeof__(#{field})"), "__builtin_offsetof(#{@type}, #{path})", "sizeof(#{field})"]
    end

    def compare((path, type, offset, size), (their_type, their_offset, their_size))
      if type && type != Probe.type_for(their_type)
        refuse("#{path} is #{type} in Ruby but #{Probe.type_for(their_type)} on the device")
      end
      refuse("#{path} is at byte #{offset} in Ruby but #{their_offset} on the device") if offset != their_offset
      refuse("#{path} takes #{size} bytes in Ruby but #{their_size} on the device") if size != their_size
    end

    def refuse(difference)
      raise TypeError, "got struct #{@layout.name}, which differs from the kernel's #{@type}: #{difference}; " \
                       "take it from the program's `struct`, or declare it in the source with its to_source", cause: nil
    end
  end
  private_constant :LayoutCheck
end
