inherit_from: ../.rubocop.yml

# Here the forms that these cops forbid are what is tested.
Style/NumericPredicate: { Enabled: false }
Style/ParallelAssignment: { Enabled: false }
Lint/LiteralInInterpolation: { Enabled: false }
Lint/NonLocalExitFromIterator: { Enabled: false }
Security/Eval: { Enabled: false }
Metrics/ParameterLists: { Enabled: false }
