# frozen_string_literal: true

# Has RBS check each call of the public API that returns. Those that raise are the specs' own misuse.
# RBS's own hooks would check those too, and would hide the keywords that error messages list.
require "opencl_rb/rspec"
require_relative "signatures"
require "rbs/test"

module TypeChecks
  IMPORTED = OpenCL::Context.const_get(:Imported)

  class Hooks < Module; end

  module Unhooked
    def method(name) = super.then { |found| found.owner.is_a?(Hooks) ? found.super_method : found }
  end

  class << self
    attr_reader :errors, :checked

    def hook(side, definition, names)
      checker = RBS::Test::TypeCheck.new(self_class: side, builder: Signatures::BUILDER, sample_size: 10, unchecked_classes: [])
      hooks = Hooks.new.include(Unhooked)
      names.each do |name|
        hooks.define_method(name) do |*arguments, &block|
          super(*arguments, &block).tap { |value| TypeChecks.check(checker, definition.methods[name], name, arguments, value, block) }
        end
        hooks.send(:ruby2_keywords, name)
      end
      side.prepend(hooks)
    end

    def check(checker, method, name, arguments, value, block)
      # Context.from_raw_handle gives `new` a private object, which no signature may name.
      return if GC.stress || value.is_a?(Enumerator) || (value.is_a?(OpenCL::Context) && arguments.first.is_a?(IMPORTED))

      method_call = RBS::Test::ArgumentsReturn.return(arguments:, value:)
      trace = RBS::Test::CallTrace.new(method_name: name, method_call:, block_calls: [], block_given: !block.nil?)
      @checked += 1
      return if checker.overloaded_call(method, "##{name}", trace, errors: []).empty?

      @errors[[method, name]] ||= "#{method.implemented_in} #{name}(#{arguments.inspect[1, 200]} -> #{value.inspect[0, 200]}"
    end
  end

  @errors = {}
  @checked = 0
  Signatures.each_side do |side, definition, names|
    inherited = side.is_a?(Class) ? side.superclass.public_instance_methods - side.public_instance_methods(false) : []
    hook(side, definition, (names & side.public_instance_methods) - inherited)
  end
end

RSpec.configure do |config|
  config.after(:suite) do
    raise "calls that differ from sig/:\n#{TypeChecks.errors.values.join("\n")}" if TypeChecks.errors.any?

    puts "\n#{TypeChecks.checked} calls checked against sig/"
  end
end
