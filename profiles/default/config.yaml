# The workflow holds a lock of its own, which a killed run cannot leave behind.
nolock: true
rerun-incomplete: true
# Jobs take no cores of their own, so there is nothing to optimise.
scheduler: greedy
quiet: [rules, host]
# One failed study must not stop the others.
keep-going: true
