"""Held-out nodes must resemble the nodes that will be asked about.

Evidence that labelled nodes have and the others lack would fill the report with skill that no prediction has. So such
features and neighbours are set aside, and such twins are held out together.
"""
