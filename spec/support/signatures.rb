# frozen_string_literal: true

require "rbs"

# The gem's RBS, beside the classes that it describes.
module Signatures
  ENVIRONMENT = RBS::Environment.from_loader(
    RBS::EnvironmentLoader.new.tap { |loader| loader.add(path: Pathname(__dir__).join("../../sig")) }
  ).resolve_type_names
  BUILDER = RBS::DefinitionBuilder.new(env: ENVIRONMENT)

  module_function

  def public_modules(owner = OpenCL)
    [owner, *owner.constants(false).map { |name| owner.const_get(name) }.grep(Module).flat_map { |inner| public_modules(inner) }]
  end

  # Yields each module and its singleton class, with the definition and the methods that sig/ declares there.
  def each_side
    public_modules.each do |owner|
      name = RBS::Factory.new.type_name(owner.name).absolute!
      { owner => BUILDER.build_instance(name), owner.singleton_class => BUILDER.build_singleton(name) }.each do |side, definition|
        yield side, definition, definition.methods.select { |_, method| method.defined_in.to_s.start_with?("::OpenCL") }.keys
      end
    end
  end
end
