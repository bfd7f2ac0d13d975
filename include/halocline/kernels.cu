// Compile this file into a program that has no .cu file of its own.
