inherit_from: ../../../../../.rubocop.yml

# These files define the methods that these cops would have them call.
Style/NumericPredicate: { Enabled: false }
Style/EvenOdd: { Enabled: false }
Style/RedundantConditional: { Enabled: false }
Style/CaseEquality: { Enabled: false }
Naming/MethodName: { Enabled: false }

# Rounding is what they are about.
Lint/FloatComparison: { Enabled: false }
