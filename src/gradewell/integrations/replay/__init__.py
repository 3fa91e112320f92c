"""Records a trial's model calls, and answers those that equal a baseline's."""
