# frozen_string_literal: true

source "https://rubygems.org"

gemspec

gem "async"
gem "chunky_png"
gem "irb"
gem "rake"
gem "rantly"
gem "rbs"
gem "rspec", "~> 3.12"
gem "rubocop", "~> 1.39.0"
gem "yard"
# No longer default gems in Ruby 4.0.
gem "fiddle"
gem "logger"
