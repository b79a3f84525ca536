# frozen_string_literal: true

# Packs the working folder as the precompiled gem of a platform.

require "rubygems/package"
require_relative "toolbox"

spec = Gem::Specification.load("#{Toolbox::ROOT}/opencl_rb.gemspec").dup
spec.platform = ARGV.fetch(0)
spec.extensions = []
spec.files = Dir.glob("**/*", File::FNM_DOTMATCH).select { |path| File.file?(path) }
spec.required_ruby_version = [">= #{Toolbox::SUPPORTED_RUBIES.first}", "< #{Toolbox::SUPPORTED_RUBIES.last.succ}.dev"]
spec.requirements = spec.requirements.grep_v(/to build/)
Gem::Package.build(spec, false, false, "#{Toolbox::ROOT}/pkg/#{spec.name}-#{spec.version}-#{spec.platform}.gem")
