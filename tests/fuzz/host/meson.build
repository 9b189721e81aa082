# What reaches a node from its own host: files, the socket, queues and HTTP.
