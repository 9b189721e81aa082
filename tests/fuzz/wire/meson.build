# What reaches a node from the fabric.
