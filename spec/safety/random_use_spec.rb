# frozen_string_literal: true

RSpec.describe "random use of the API" do
  it "raises only the documented exceptions, under threads, the GC and compaction" do
    result = succeeding(run(*Processes::RUBY, "#{__dir__}/../support/random_use.rb", Properties::SEED.to_s,
                            ENV.fetch("PROPERTY_SCALE", "1")))
    outcomes = result.lines.to_h { |line| line.split.then { |name, count| [name, Integer(count)] } }
    expect(outcomes).to include("returned" => be > 500, "TypeError" => be > 50, "IndexError" => be > 10, "OpenCL::ReleasedError" => be > 10)
  end
end
