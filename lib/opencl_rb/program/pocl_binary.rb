# frozen_string_literal: true

module OpenCL
  # PoCL trusts the lengths in a binary: it reads past the end of a short one, and caches what it finds there.
  module PoclBinary
    MAGIC = "poclbin\0".b
    # By format version.
    HEADER_SIZES = { 9 => 77, 10 => 85, 11 => 85 }.freeze

    def self.cut_short?(bytes)
      return false unless bytes.start_with?(MAGIC)
      return true if bytes.bytesize < HEADER_SIZES.values.min

      version, kernels, files = bytes.unpack("@16VV@32V")
      at = HEADER_SIZES[version] or return false
      # A file's length follows its eight bytes, and a kernel's includes them.
      (files + kernels).times do |index|
        return true if at + 8 > bytes.bytesize

        at += [bytes.unpack1("Q<", offset: at) + (index < files ? 8 : 0), 8].max
      end
      at > bytes.bytesize
    end
  end
  private_constant :PoclBinary
end
