# frozen_string_literal: true

module OpenCL
  VERSION = "0.1.0"
end
