# frozen_string_literal: true

# Clusters points around three centres: ruby kmeans.rb [POINTS_PER_CLUSTER]

require "opencl_rb"

count = Integer(ARGV[0] || 100_000)
true_centres = OpenCL.array([[-5, 0], [0, 5], [5, 0]], type: :float)
points = (OpenCL::NDArray.normal(count, 3, 2, seed: 1) + true_centres).reshape(-1, 2)
clusters = OpenCL::NDArray.arange(3)

centres = points[0...3]
10.times do
  nearest = (points[true, :new] - centres).square.sum(axis: 2).argmin(axis: 1)
  members = nearest[true, :new].eq(clusters)
  centres = members[true, true, :new].where(points[true, :new], 0).sum(axis: 0) / members.sum(axis: 0)[true, :new]
end
centres.to_a.each { |x, y| puts format("%.2f %.2f", x, y) }
