# frozen_string_literal: true

begin
  require "numo/narray"
rescue LoadError
  require_relative "../support/numo_stand_in"
end

RSpec.describe "Numo arrays" do
  let(:matrix) { Numo::SFloat.cast([[1, 2, 3], [4, 5, 6]]) }

  it "go to an array and back, with their types, shapes and views" do
    expect(OpenCL.array(matrix.transpose)).to have_attributes(type: :float, to_a: [[1, 4], [2, 5], [3, 6]])
    expect((OpenCL.array(matrix) * 2)[true, 1..].to_numo).to be_a(Numo::SFloat).and have_attributes(to_a: [[4, 6], [10, 12]])
  end

  it "carry booleans as bits" do
    expect((OpenCL.array(matrix) > 2).to_numo).to be_a(Numo::Bit).and have_attributes(to_a: [[0, 0, 1], [1, 1, 1]])
    expect(OpenCL.array(Numo::Bit.cast([1, 0])).to_a).to eq([true, false])
  end

  it "carry complex numbers, and take halves as floats" do
    expect((OpenCL.array(Numo::SComplex.cast([1i, 2])) * 1i).to_numo).to be_a(Numo::SComplex).and have_attributes(to_a: [-1, 2i])
    expect(OpenCL.array([0.5], type: :half).to_numo).to be_a(Numo::SFloat).and have_attributes(to_a: [0.5])
  end

  it "go to a buffer and back, with vectors as a second dimension" do
    expect(OpenCL.buffer(:float2, matrix).to_numo.to_a).to eq([[1, 2], [3, 4], [5, 6]])
    expect(floats(*[0] * 7).write(matrix, offset: 1).to_a).to eq([*0..6])
  end

  it "arrive whole when they are sent in pieces" do
    large = Numo::Int32.cast([*0...1_500_001])
    expect(OpenCL.buffer(:int, large).read == large.to_binary).to be(true)
  end

  it "are refused when their type differs" do
    expect { OpenCL.buffer(:float, Numo::DFloat.cast([1])) }.to raise_error(TypeError, /double data for a buffer of float/)
    expect { OpenCL.array(Numo::RObject.cast([1])) }.to raise_error(TypeError, /no OpenCL type/)
  end
end
