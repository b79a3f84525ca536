# frozen_string_literal: true

RSpec.describe OpenCL::RSpec do
  def failure_of(&) = expect(&).to(raise_error(RSpec::Expectations::ExpectationNotMetError) { |error| return error.message })

  it "matches values exactly, within a distance, or within ULPs of the buffer's type" do
    expect(floats(0.1, Float::NAN)).to match_values([0.1, Float::NAN])
    expect(floats(1.001)).to match_values([1]).within(0.01)
    expect(floats(1.001)).not_to match_values([1]).within(0.0001)
    expect(floats(1 + (2.0**-22), -(2.0**-149))).to match_values([1, 2.0**-149]).within(2).ulps
    expect(floats(1 + (2.0**-22))).not_to match_values([1]).within_ulps(1)
    expect(floats(Float::NAN)).not_to match_values([1]).within(Float::INFINITY)
    expect(OpenCL.buffer(:long, [2**60])).not_to match_values([(2**60) + 1])
  end

  it "shows the first differing indices" do
    expect(failure_of { expect(ints(*0..9)).to match_values([0, *[7] * 9]) })
      .to include("8 of 10 differ", "[1]: expected 7, got 1", "[5]: expected 7, got 5\n  ...")
    expect(failure_of { expect(ints(1)).to match_values([1, 2]) }).to include("size: expected 2 values, got 1")
  end

  it "shows why a source does not compile" do
    expect(answering(1)).to compile
    expect(failure_of { expect(answering("nothing")).to compile }).to include("undeclared identifier 'nothing'")
  end

  it "finds leaked handles, and none in arrays" do
    expect { OpenCL.buffer(:int, [1], &:to_a) && OpenCL.array([1, 2]).sum }.to release_all_handles
    expect(failure_of { expect { ints(1) && ints(2) }.to release_all_handles }).to end_with("leaked 2 buffers")
  end

  it "skips by capability" do
    expect(self).to receive(:skip).with(/does not support cl_none/)
    skip_unless_supported("cl_none")
  end

  on_each_device do |each_device|
    it("makes that device the default") { expect([ints(1).context.device, device]).to all(eq(each_device)) }
  end
end
