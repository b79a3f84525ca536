# frozen_string_literal: true

# Prices European call options, all in one fused kernel: ruby black_scholes.rb [OPTIONS]

require "opencl_rb"

RATE = 0.05
VOLATILITY = 0.2

def normal_cdf(value) = 0.5 * (value / -Math.sqrt(2)).erfc

def call_price(spot, strike, years)
  spread = VOLATILITY * years.sqrt
  upper = ((spot / strike).log + ((RATE + ((VOLATILITY**2) / 2)) * years)) / spread
  (spot * normal_cdf(upper)) - (strike * (-RATE * years).exp * normal_cdf(upper - spread))
end

count = Integer(ARGV[0] || 1_000_000)
spot, strike, years = [[50, 100], [50, 100], [0.25, 2]].each_with_index.map do |(least, width), seed|
  (least + (width * OpenCL::NDArray.random(count, seed:))).eval
end
spot[0] = strike[0] = 100
years[0] = 1

prices = call_price(spot, strike, years).eval
puts format("at the money, for a year: %.4f", prices[0]), format("mean of %d: %.4f", count, prices.mean)
