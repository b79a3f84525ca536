# frozen_string_literal: true

require "opencl_rb/rspec"
require "pathname"

RSpec.describe "softplus.cl" do
  let(:path) { Pathname(__dir__).join("../softplus.cl") }
  let(:inputs) { [-3.0, -0.5, 0.0, 0.5, 3.0] }
  let(:expected) { inputs.map { |value| Math.log(1 + Math.exp(value)) } }

  def softplus(type)
    OpenCL.build_file(path, define: { REAL: type }) do |program|
      OpenCL.buffer(type, inputs) do |values|
        program[:softplus].call(values, values, global: values.size)
        yield values
      end
    end
  end

  on_each_device do
    it "compiles once REAL is defined" do
      expect(path).to compile(define: { REAL: :float })
      expect(path).not_to compile
    end

    it "is right for floats", :check_leaks do
      softplus(:float) { |result| expect(result).to match_values(expected).within(1e-5) }
    end

    it "is right to the last places for doubles", requires: :double do
      softplus(:double) { |result| expect(result).to match_values(expected).within(32).ulps }
    end
  end
end
