"""Graphs in: conversion to CSR, and all checking of a graph."""
