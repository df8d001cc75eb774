"""The record of long work. It knows no kind of job."""
