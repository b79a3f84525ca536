# frozen_string_literal: true

require_relative "../support/random_kernels"

RSpec.describe "random kernels" do
  it "have exactly their planted overruns found, and otherwise give the plain kernel's bits" do
    items = RandomKernels::Accesses::ITEMS
    size = items * RandomKernels::Accesses::SHARE
    for_all(10) do |random|
      made = RandomKernels::Accesses.new(random)
      kernel = OpenCL.build_file("#{folder_of({ "k.cl" => made.source })}/k.cl")[:k]
      input, table = [size, 8].map { |count| OpenCL.buffer(:float, Array.new(count) { rand - 0.5 }) }
      launch = lambda do |checked|
        out, counts = %i[float int].map { |type| OpenCL.buffer(type, size:) }
        error = overrun { kernel.call(out, input, table, OpenCL.local(:float, size), counts, global: items, local: items, checked:) }
        error || [out.as(:uint).to_a, counts.to_a]
      end
      expect(launch[true]).to made.planted ? have_attributes(**made.planted) : eq(launch[false])
    end
  end

  it "raise for just the launches that go out of range, whatever was proved" do
    outcomes = []
    for_all(6) do |random|
      # Oclgrind runs some optimized code wrongly.
      program = OpenCL.build(RandomKernels::Indices.new(random).source, options: ("-cl-opt-disable" if simulator?))
      25.times do
        arguments = [random.range(-3, 20), random.range(0, 20)]
        range = { global: [4 * random.range(1, 3), random.range(1, 3)], local: [4, 1], offset: [random.choose(0, 0, 3), 0] }
        least, most = ints(0, -1).tap { |seen| program[:note].call(seen, *arguments, **range, checked: false) }.to_a
        size = (most + random.choose(0, 1, 1, 300)).clamp(1, 5000)
        outcomes << overrun { program[:write].call(OpenCL.buffer(:char, size:), *arguments, **range) }.nil?
        expect(outcomes.last).to eq(least >= 0 && most < size), "#{program.source}with #{arguments}, #{range} and #{size} elements"
      end
    end
    expect(outcomes.uniq.size).to eq(2)
  end
end
