# frozen_string_literal: true

# A Numo array's round trip beside a String's. Needs the numo-narray gem.

require_relative "harness"
require "numo/narray"

array = Numo::SFloat.new(2**24).rand
string = array.to_binary
Bench.heading("Numo")
Bench.compare("64 MiB there and back", Bench.ours { OpenCL.buffer(:float, array, &:to_numo) },
              { "a String" => Bench.ours { OpenCL.buffer(:float, bytes: string, &:read) } }, rounds: 21)
