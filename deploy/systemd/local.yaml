# Your own rules, in the format of Falco. They watch the whole host.
[]
