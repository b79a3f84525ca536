# frozen_string_literal: true

require_relative "rakelib/toolbox"

desc "Run cargo's tests, the linters, the specs and the type checks"
task default: %w[cargo:test lint spec types]

desc "Also run the specs on every driver, under valgrind and on Ruby 4.0, and try the packaged gems"
task everything: %w[default spec:drivers spec:built_in spec:remote spec:valgrind spec:ruby4 spec:packaging]
