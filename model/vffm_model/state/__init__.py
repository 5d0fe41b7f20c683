"""Where streams' models are kept, and their stored form.

A stream's state is a set of named sections, each declared by the part that owns it (`sections`). A
`store` lays them out in one block for each stream, and compiled code finds them through `memory`.
`format1` reads the models of release 0.1, which had no sections.
"""
