# frozen_string_literal: true

RSpec.describe "sig/", :types do
  it "declares each public method, and no other" do
    require_relative "support/signatures"
    differences = {}
    Signatures.each_side do |side, _definition, declared|
      of_ruby = side.ancestors.reject { |owner| owner.inspect.include?("OpenCL") || owner.instance_of?(TypeChecks::Hooks) }
      own = side.public_instance_methods - of_ruby.flat_map(&:public_instance_methods)
      own -= Struct.new(:any).singleton_methods if side < Struct.singleton_class
      differences[side] = (own - declared) + (declared - side.public_instance_methods)
    end
    # These two have no handle, and say so by lacking the method.
    expect(differences.reject { |_, names| names.empty? }).to eq(OpenCL::HostView => [:raw_handle], OpenCL::Recording => [:raw_handle])
  end
end
