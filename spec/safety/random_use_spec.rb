# frozen_string_literal: true

RSpec.describe "random use of the API" do
  it "gives the model's values and only the documented exceptions, under threads, interrupts, signals and compaction" do
    lines = Array.new(3) do |index|
      ruby_file("#{__dir__}/../support/random_use.rb", Properties::SEED + index, ENV.fetch("PROPERTY_SCALE", "1")).lines
    end
    outcomes = lines.flatten.each_with_object(Hash.new(0)) { |line, all| all[line[/.*(?=: )/]] += Integer(line[/\d+\z/]) }
    expect(outcomes).to include("returned" => be > 500, "TypeError" => be > 50, "IndexError" => be > 10,
                                "OpenCL::ReleasedError" => be > 10, "checked" => be > 200, "interrupted" => be > 50)
  end
end
