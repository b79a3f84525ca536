# frozen_string_literal: true

require_relative "../support/random_programs"

RSpec.describe "random array programs" do
  sizes = { "short" => [[1, 2, 3, 4, 5, 8, 17], 600, 4], "long" => [[2, 3, 16, 36, 131, 520, 2500], simulator? ? 3000 : 20_000, 3] }
  sizes.to_a.product(%i[float int]) do |(length, (sides, most, cases)), type|
    it "give plain Ruby's values, with #{length} axes of #{type}" do
      for_all(cases) do |random|
        srand(rand(2**32) + type.size)
        on_device, in_ruby = RandomProgram.new(random, type, sides, most).run(12)
        expect(on_device).to eq(in_ruby)
      end
    end
  end
end
