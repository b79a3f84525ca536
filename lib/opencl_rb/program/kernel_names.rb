# frozen_string_literal: true

module OpenCL
  # Some drivers rename a kernel that has a built-in function's name.
  module KernelNames
    PREFIX = "_cl_"

    # @return [Hash{String => String}] the driver's name for each of the user's
    def self.of(signatures, context)
      is_renaming = Native.has_quirk(context.device, :renames_built_ins)
      signatures.names.to_h do |name|
        is_renamed = is_renaming && name.start_with?(PREFIX) && !signatures.origin&.words&.include?(name)
        [is_renamed ? name.delete_prefix(PREFIX) : name, name]
      end
    end
  end
  private_constant :KernelNames
end
