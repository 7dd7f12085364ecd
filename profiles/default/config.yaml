# The workflow holds a lock of its own, which a killed run cannot leave behind.
nolock: true
rerun-incomplete: true
# Jobs take no cores of their own, so there is nothing to optimise.
scheduler: greedy
quiet: [rules, host]
# One failed study must not stop the others.
keep-going: true
# All but source-cache, which would lie in the home folder, and that may be read-only.
shared-fs-usage: [persistence, input-output, software-deployment, sources, storage-local-copies]
