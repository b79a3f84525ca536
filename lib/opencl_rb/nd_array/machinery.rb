# frozen_string_literal: true

# What is needed only once there is an array.

%w[view expression fusion fusion_source mapper slicer reducer scanner sorter].each { |part| require_relative part }
