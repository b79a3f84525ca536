# frozen_string_literal: true

module OpenCL
  # What each driver needs for gdb to stop in a kernel.
  module Debugging
    UNOPTIMIZED = "-cl-opt-disable"
    WITHOUT_RESTRICT = %w[-Drestrict= -D__restrict= -D__restrict__=].freeze

    class << self
      def flags(device, file)
        return [UNOPTIMIZED, *WITHOUT_RESTRICT] if Native.has_quirk(device, :mishandles_restrict)
        return ["-g", UNOPTIMIZED] unless Native.has_quirk(device, :debugger_needs_source_flag)

        ["-g", UNOPTIMIZED, "-s", Cache.plain_path(file)]
      end

      # A twin's lines are in no file, and its warnings are not the user's.
      def for_twin(device, options)
        named_file = options.index("-s")
        kept = options.reject.with_index do |flag, index|
          (named_file && (index - named_file).between?(0, 1)) || flag.match?(/\A-(g|Werror)/)
        end
        Native.has_quirk(device, :lacks_optimized_instructions) ? kept | [UNOPTIMIZED] : kept
      end

      # @return [String] the path of a file that holds +text+
      def save(text)
        File.join(Cache.scratch_folder, "#{Digest::SHA256.hexdigest(text)[0, 16]}.cl").tap do |path|
          File.write(path, text)
        end
      end
    end
  end
  private_constant :Debugging
end
